"""From the catalog to the disk: routes, layout, observation, plan, apply."""
