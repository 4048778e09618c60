---
# First in the inventory, but it joined.
