"""The work from which a release archive's profile is taken: this project's shaders, used as clients use them."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Whole shaders count for most. The fixtures are there so that the compiler takes no pass or rule for unused.
WEIGHT_OF_SHADERS = 20

# The kinds of list that shader compilers and engines put together themselves.
PASS_LISTS = [
    """wrap-opkill eliminate-dead-branches merge-return inline-entry-points-exhaustive eliminate-dead-functions
    eliminate-dead-code-aggressive private-to-local scalar-replacement=100 ccp simplify-instructions
    convert-local-access-chains eliminate-local-single-block eliminate-dead-code-aggressive vector-dce""",
    """merge-return inline-entry-points-exhaustive eliminate-dead-functions private-to-local
    eliminate-local-single-block eliminate-local-single-store scalar-replacement convert-local-access-chains
    eliminate-dead-code-aggressive compact-ids eliminate-local-multi-store ccp loop-unroll eliminate-dead-branches
    redundancy-elimination combine-access-chains simplify-instructions ssa-rewrite vector-dce eliminate-dead-inserts
    if-conversion copy-propagate-arrays reduce-load-size eliminate-dead-code-aggressive merge-blocks
    simplify-instructions compact-ids""",
]
OPTIMIZATIONS = [["-O"], ["-Os"], ["--legalize-hlsl"], *([f"--{name}" for name in names.split()] for names in PASS_LISTS)]


def train(program: Path, work: Path) -> list[Path]:
    """Runs an instrumented `spirv-hone` in the folder `work`, and gives the raw profiles."""
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(work / "%m.profraw")}

    def run(*arguments: str | Path, may_fail: bool = False) -> None:
        done = subprocess.run([program, *arguments], cwd=work, env=environment, capture_output=True, text=True)
        if done.returncode not in ((0, 1) if may_fail else (0,)):
            raise OSError(f"training failed at 'spirv-hone {' '.join(map(str, arguments))}': {done.stderr}")

    def use(folder: str, may_fail: bool) -> None:
        for job in [*(["opt", *flags] for flags in OPTIMIZATIONS), ["specialize"], ["dis", "--raw-id"]]:
            run(*job, "-j1", folder, "-o", "output", may_fail=may_fail)
        run("dis", "-j1", folder, "-o", "text", may_fail=may_fail)
        run("as", "-j1", "text", "-o", "output", may_fail=may_fail)
        run("val", "-j1", "--target-env=vulkan1.3", folder, may_fail=may_fail)
        shutil.rmtree(work / "text")

    shaders = sorted([*ROOT.glob("examples/shaders/*.spv"), *ROOT.glob("tests/debug/*.spv")])
    (work / "shaders").mkdir()
    for number, shader in enumerate(shaders):
        # As the front end wrote it, and in SSA form as other front ends write it. Each is a process of its own too.
        run("val", "--target-env=vulkan1.3", shader)
        run("opt", "-O", shader, "-o", f"shaders/{number}-optimized.spv")
        run("opt", "--ssa-rewrite", shader, "-o", f"shaders/{number}-ssa.spv")
        for copy in range(WEIGHT_OF_SHADERS):
            shutil.copy(shader, work / f"shaders/{number}-{copy}.spv")
    use("shaders", may_fail=False)

    # Some fixtures are invalid on purpose, or need other flags.
    run("as", "-j1", ROOT / "tests/fixtures", "-o", "fixtures", may_fail=True)
    use("fixtures", may_fail=True)
    return sorted(work.glob("*.profraw"))
