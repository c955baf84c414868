version: 1
id: no-recipe
title: A change of source or version that no recipe covers
unknowns:
  - No recipe covers this change, so Stopbox does not know which inputs changed or which actions to expect.

plan:
  stop_on_data_loss: true
  unlisted: allowed
  may_be_empty: true
