variable "name" {
  type = string
}

variable "hash_key" {
  type    = string
  default = "id"
}

variable "backups" {
  type    = object({ point_in_time = optional(bool, false) })
  default = {}
}

resource "aws_dynamodb_table" "this" {
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = var.hash_key

  attribute {
    name = var.hash_key
    type = "S"
  }

  point_in_time_recovery {
    enabled = var.backups.point_in_time
  }
}
