import {
  for_each = local.users
  to       = terraform_data.user[each.key]
  id       = each.key
}
