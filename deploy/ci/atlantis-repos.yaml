# Merge into Atlantis's server-side repository file (--repo-config), where a pull request cannot change it.
# Atlantis's image has no Python, and Stopbox needs glibc. So build on its Debian variant, with these lines:
#   USER root
#   RUN apt-get update && apt-get install -y --no-install-recommends python3-venv \
#    && python3 -m venv /opt/stopbox \
#    && /opt/stopbox/bin/pip install "stopbox @ git+https://git.example.com/platform/stopbox.git@v0.1.0" \
#    && ln -s /opt/stopbox/bin/stopbox /usr/local/bin/stopbox
#   USER atlantis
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
        # A run with no pull request has no check, so there the gate goes by the plan in $SHOWFILE.
        - run: stopbox gate --timeout 60
        - apply
