apiVersion: v2
name: stopbox
description: A GitHub and GitLab bot that makes Terraform module migrations safe
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
