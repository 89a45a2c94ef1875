# The agents' prompt hooks run this with the agent's name. Whatever happens, the prompt must go through.
exec 2>/dev/null
{python} -P -m skilld.index.hook {arguments} "$1"
exit 0
