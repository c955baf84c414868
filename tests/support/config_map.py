"""A folder that changes as the kubelet changes a mounted ConfigMap."""

import shutil
import tempfile
from pathlib import Path


def policy(mode):
    return f'repositories:\n  - match: "*"\n    policy: {{mode: "{mode}"}}\n'


class ConfigMap:
    def __init__(self, folder, files):
        self.folder = folder
        folder.mkdir()
        self.swap(files)

    def swap(self, files):
        data, new = self.folder / "..data", Path(tempfile.mkdtemp(prefix="..", dir=self.folder))
        old = data.resolve() if data.exists() else None
        for name, text in files.items():
            (new / name).write_text(text)
        (self.folder / "..data_tmp").symlink_to(new.name)
        (self.folder / "..data_tmp").replace(data)
        linked = {path.name for path in self.folder.iterdir() if not path.name.startswith("..")}
        for name in linked - files.keys():
            (self.folder / name).unlink()
        for name in files.keys() - linked:
            (self.folder / name).symlink_to(f"..data/{name}")
        if old:
            shutil.rmtree(old)
