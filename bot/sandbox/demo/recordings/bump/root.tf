terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

# AWS_ENDPOINT_URL points every service at moto.
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
}
