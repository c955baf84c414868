# Merge into .gitlab-ci.yml, turn on "Pipelines must succeed", and set `block_with: gate` in .stopbox.yml.

# Neither is secret. In the project's settings they would be protected by default, and so empty in merge request pipelines.
variables:
  STOPBOX_URL: https://stopbox.example.com # The server, as in its STOPBOX_PUBLIC_URL.
  STOPBOX_IMAGE: registry.example.com/platform/terraform:1 # Your own image, with terraform, git and stopbox in it.

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [plan, gate, apply]

.stopbox:
  image:
    name: $STOPBOX_IMAGE
    entrypoint: [""]
  id_tokens:
    STOPBOX_ID_TOKEN: # The job proves who it is to Stopbox, so there is no secret to store.
      aud: $STOPBOX_URL

.terraform:
  extends: .stopbox
  parallel:
    matrix:
      - DIRECTORY: [envs/staging, envs/prod]
  before_script:
    - cd "$DIRECTORY"
    - terraform init -input=false
    - terraform plan -input=false -out=tfplan
    - terraform show -json tfplan > plan.json

plan:
  extends: .terraform
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # The gate decides, so that an outage or an overridden finding does not fail this job.
    - stopbox upload plan plan.json --timeout 60 || true

stopbox-gate:
  extends: .stopbox
  stage: gate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - stopbox gate

apply:
  extends: .terraform
  stage: apply
  resource_group: $DIRECTORY
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # This plan is new, so it must pass by itself before it is applied.
    - stopbox upload plan plan.json
    - set -o pipefail
    - terraform apply -input=false -no-color tfplan 2>&1 | tee apply.txt
  after_script:
    - cd "$DIRECTORY"
    - test -f apply.txt || exit 0
    - stopbox upload apply apply.txt --outcome "$CI_JOB_STATUS" --timeout 120
