variable "vpc_id" {
  default = "vpc-0123456789abcdef0"
}

variable "subnets" {
  default = ["subnet-0123456789abcdef0", "subnet-0fedcba9876543210"]
}
