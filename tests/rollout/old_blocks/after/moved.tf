moved {
  from = terraform_data.first_name
  to   = terraform_data.second_name
}

moved {
  from = terraform_data.second_name
  to   = terraform_data.queue
}
