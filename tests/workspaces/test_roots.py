import pytest

from bot.workspaces.roots import is_root
from tests.support.code import BACKEND, configuration, module_block

CODE = module_block("db", "acme/db/aws")
PROVIDER = 'provider "aws" {\n  region = "eu-west-1"\n}\n'
MODULE = {"main.tf": CODE, "variables.tf": "", "outputs.tf": ""}


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ({"stack/db.tf": CODE + BACKEND, "prod/db.tf": "../stack/db.tf"}, ["prod"]),
        ({"shared/db.tf": CODE, "shared/unused.tf": "", "eu/db.tf": "../shared/db.tf"}, ["eu"]),
        ({"shared/db.tf": CODE, "shared/state.tf": BACKEND, "eu/db.tf": "../shared/db.tf"}, ["eu", "shared"]),
        ({"dev/db.tf": CODE, "prod/db.tf": "../dev/db.tf"}, ["dev", "prod"]),
        ({"eu/db.tf": CODE, "eu/terraform.tfvars": "", "us/db.tf": "../eu/db.tf"}, ["eu", "us"]),
        ({"net/main.tf": CODE, "net/versions.tf": "", "app/versions.tf": "../net/versions.tf"}, ["app", "net"]),
        (MODULE, []),
        (MODULE | {"wrappers/main.tf": module_block("m", "../")}, []),
        ({"main.tf": CODE, "examples/basic/main.tf": PROVIDER + CODE}, []),
        ({"vpc/main.tf": CODE, "vpc/tests/plan.tftest.hcl": ""}, []),
        ({"main.tf": CODE}, ["."]),
        (MODULE | {"provider.tf": PROVIDER}, ["."]),
        (MODULE | {"env/prod.tfvars": ""}, ["."]),
        (MODULE | {"state.tf": BACKEND, "examples/basic/main.tf": CODE}, ["."]),
        ({"{{cookiecutter.name}}/main.tf": "{% if x %}", "_template/app/main.tf": BACKEND}, []),
        ({"new/copier.yml": "", "new/app/main.tf": BACKEND, "copier.yml": "", "app/main.tf": BACKEND}, ["app"]),
        ({"templates/vpc/main.tf": BACKEND, "templates/vpc/.terraform.lock.hcl": ""}, ["templates/vpc"]),
    ],
)
def test_linked_files_published_modules_and_templates_are_no_root_modules(files, roots):
    config = configuration(files)
    assert sorted(directory for directory in config.directories if is_root(config, directory)) == roots
