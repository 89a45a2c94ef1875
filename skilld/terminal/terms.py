"""Short definitions of skilld's own terms, for the places where a user first meets each."""

ROOTS = "the folders where your skills really live"
TARGETS = "the folders that the agents read, which skilld fills with links"
WORKSPACES = "team checkouts that are wired to an agent"
DRIFT = "changes by others to what skilld had set up"
PASS = "one round of checking and fixing the links"
SHADOWED = "another skill of the same name comes first, so the agents do not get this one"

GLOSSARY = f"""terms:
  root        a folder where skills really live; new ones go to the managed root
  source      one skill's folder in a root; the effective one of a name is linked
  target      a folder that agents read, which skilld fills with links
  pass        {PASS}
  drift       {DRIFT}"""
