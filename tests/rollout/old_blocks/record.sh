#!/bin/sh
# Records the plans beside this file with real Terraform. `terraform_data` needs no provider and no network.
set -eu
export CHECKPOINT_DISABLE=1 TF_INPUT=false TF_CLI_ARGS=-no-color
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
record() { name=$1; shift; terraform plan "$@" > "$here/$name.txt"; }
apply() { terraform apply -auto-approve > /dev/null; }

cp "$here/after/main.tf" "$here/after/moved.tf" "$here/after/removed.tf" .
record empty-state
cp "$here/before/main.tf" .
rm moved.tf removed.tf
apply
cp "$here/after/main.tf" .
record missed-the-blocks

# For each kind of block, a state that has applied all but that one.
cp "$here"/after/*.tf .
cp terraform.tfstate before.state
for kind in moved:'given_away retired' forget:'first_name retired' destroy:'first_name given_away' import:'first_name given_away retired'; do
  cp before.state terraform.tfstate
  for name in ${kind#*:}; do
    case $name in
      first_name) terraform state mv terraform_data.first_name terraform_data.queue ;;
      *) terraform state rm "terraform_data.$name" ;;
    esac > /dev/null
  done
  [ "${kind%%:*}" = import ] || for key in a b; do terraform import "terraform_data.user[\"$key\"]" $key > /dev/null; done
  record "still-${kind%%:*}"
done
record destroy-before-the-import -destroy

cp before.state terraform.tfstate
apply
record no-changes
record refresh-only -refresh-only
record targeted -target terraform_data.setting -var setting=two
record ordinary -var setting=two
echo 'resource "terraform_data" "more" {}' > more.tf
record only-creates -refresh=false
