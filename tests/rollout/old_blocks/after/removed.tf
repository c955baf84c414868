removed {
  from = terraform_data.given_away
  lifecycle {
    destroy = false
  }
}

removed {
  from = terraform_data.retired
  provisioner "local-exec" {
    when    = destroy
    command = "true"
  }
}
