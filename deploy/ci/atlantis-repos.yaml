# Merge into Atlantis's server-side repository file (--repo-config), where a pull request cannot change it.
# Atlantis's image needs Python 3.11 on glibc (its Debian variant), and:
#   pip install "stopbox @ git+https://git.example.com/platform/stopbox.git@v0.1.0"
# Set STOPBOX_URL in its environment, and mount each repository's upload token at /etc/stopbox/tokens/OWNER/NAME.
repos:
  - id: /.*/
    workflow: stopbox
    apply_requirements: [mergeable]

workflows:
  stopbox:
    plan:
      steps:
        - &token
          env:
            name: STOPBOX_TOKEN_FILE
            command: echo "/etc/stopbox/tokens/$BASE_REPO_OWNER/$BASE_REPO_NAME"
        - init
        - plan
        - show
        # If this step failed, Atlantis would post an error in place of the plan. The gate below decides.
        - run: stopbox upload plan "$SHOWFILE" --timeout 60 || true
    apply:
      steps:
        - *token
        - run: stopbox gate --timeout 60
        - apply
