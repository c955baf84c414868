import {
  to = module.ecs.module.service["web"].aws_vpc_security_group_ingress_rule.this["http"]
  id = "sgr-a54993e5ee7b5925d"
}

import {
  to = module.ecs.module.service["web"].aws_vpc_security_group_egress_rule.this["out"]
  id = "sgr-07014e1afc5e85e5f"
}
