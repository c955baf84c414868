# Save as .github/workflows/terraform.yml, and set two repository variables:
#   STOPBOX_URL      the server, as in its STOPBOX_PUBLIC_URL
#   STOPBOX_GIT_URL  where to install Stopbox from, with a tag: https://git.example.com/platform/stopbox.git@v0.1.0
name: terraform

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write # The job proves who it is to Stopbox, so there is no secret to store.

jobs:
  terraform:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        directory: [envs/staging, envs/prod]
    concurrency: terraform-${{ github.ref }}-${{ matrix.directory }}
    env:
      STOPBOX_URL: ${{ vars.STOPBOX_URL }}
    defaults:
      run:
        shell: bash # With pipefail, so that tee hides no failure.
        working-directory: ${{ matrix.directory }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Stopbox
        env:
          STOPBOX_GIT_URL: ${{ vars.STOPBOX_GIT_URL }}
        run: pip install "stopbox[health] @ git+$STOPBOX_GIT_URL"

      # Sign in to your cloud here.

      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -out=tfplan
          terraform show -json tfplan > plan.json

      # A red check stops a merge but not an apply. This step stops the apply.
      - name: Stop unless the plan passes
        run: stopbox upload plan plan.json

      - name: Apply
        id: apply
        if: github.event_name == 'push'
        run: terraform apply -input=false -no-color tfplan 2>&1 | tee apply.txt

      - name: Report the apply
        if: always() && steps.apply.outcome != 'skipped'
        env:
          OUTCOME: ${{ steps.apply.outcome }}
        run: stopbox upload apply apply.txt --outcome "$OUTCOME"

      # Keep this step in workspaces whose recipe has health checks.
      # - name: Check health
      #   if: github.event_name == 'push'
      #   run: terraform show -json | stopbox health - --upload
