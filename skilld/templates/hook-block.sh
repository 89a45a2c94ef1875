# BEGIN skilld (`skilld @UNDO@` removes this)
if skilld_command=$(git config --get skilld.@HOOK@); then
  eval "$skilld_command" </dev/null || exit $?
fi
# END skilld
