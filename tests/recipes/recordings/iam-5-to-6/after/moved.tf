moved {
  from = module.audit.aws_iam_role_policy_attachment.custom[0]
  to   = module.audit.aws_iam_role_policy_attachment.this["reports"]
}

moved {
  from = module.audit.aws_iam_role_policy_attachment.readonly[0]
  to   = module.audit.aws_iam_role_policy_attachment.this["ReadOnlyAccess"]
}

moved {
  from = module.builds.aws_iam_role_policy_attachment.custom[0]
  to   = module.builds.aws_iam_role_policy_attachment.this["AmazonS3ReadOnlyAccess"]
}

moved {
  from = module.dns.aws_iam_role_policy_attachment.this["reports"]
  to   = module.dns.aws_iam_role_policy_attachment.additional["reports"]
}

moved {
  from = module.robot.aws_iam_user_policy_attachment.this["0"]
  to   = module.robot.aws_iam_user_policy_attachment.additional["reports"]
}

moved {
  from = module.readers.aws_iam_group_policy_attachment.custom_arns[0]
  to   = module.readers.aws_iam_group_policy_attachment.additional["reports"]
}
