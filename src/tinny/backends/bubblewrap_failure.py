"""Turn bwrap's complaint into the cause and the fix."""

import errno
import os

from tinny.backends.cgroup import unenforceable
from tinny.base.problem import Problem, as_problem

APPARMOR_PROFILE_PATH = "/etc/apparmor.d/tinny-bwrap"
_APPARMOR_SIGNS = ("RTM_NEWADDR", "setting up uid map: Permission denied")
_NAMESPACE_SIGNS = ("new namespace", "user namespaces", "max_user_namespaces")
_SYSTEMD_SIGNS = ("Failed to connect to", "Failed to start transient scope", "journalctl")


def apparmor_profile(bwrap: str) -> str:
    return f"abi <abi/4.0>,\nprofile tinny-bwrap {os.path.realpath(bwrap)} flags=(unconfined) {{\n  userns,\n}}\n"


def explain_failure(bwrap: str, output: str) -> Problem:
    if any(sign in output for sign in _APPARMOR_SIGNS):
        return Problem(
            "apparmor_blocks_userns",
            f"AppArmor does not let bubblewrap use user namespaces, so no box was started ({output})",
            fix=f"run `tinny doctor --fix`, or put this profile in {APPARMOR_PROFILE_PATH} and load it with "
            f"`sudo apparmor_parser -r {APPARMOR_PROFILE_PATH}`:\n{apparmor_profile(bwrap).rstrip()}",
        )
    if any(sign in output for sign in _NAMESPACE_SIGNS):
        if os.environ.get("TINNY") == "1":
            fix = "run the command as it is, or run tinny outside the box"
            return Problem("box_in_box", "this is already a box, and no box can start inside one", fix=fix)
        return Problem(
            "userns_blocked",
            f"this machine does not allow user namespaces, so no box was started ({output})",
            fix="run `sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`; "
            "inside a container, start that container with --privileged",
        )
    if "Chroot(Os { code: 1," in output:  # from virtiofsd, which was denied its capability
        return Problem(
            "file_server_blocked",
            f"the VM's file server may not confine itself, as under Ubuntu's AppArmor profile for bwrap ({output})",
            fix="choose another back end with --backend; or lift that profile, for every use of bwrap, with "
            "`sudo aa-disable bwrap-userns-restrict`, and run `tinny doctor --fix`",
        )
    if any(sign in output for sign in _SYSTEMD_SIGNS):
        return unenforceable(f"systemd-run says: {output}")
    if "maximum number of arguments" in output:
        fix = "mount a folder in place of what is in it, or work in a project with fewer repositories"
        return Problem("too_many_mounts", f"bubblewrap cannot make so many mounts ({output})", fix=fix)
    if "overlay mount" in output and ("ENOSPC" in output or "No space left" in output):
        return as_problem(OSError(errno.ENOSPC, "no space is left for the draft, so no box was started"))
    if "Unknown option" in output:
        return Problem("bubblewrap_too_old", f"{bwrap} is too old ({output})", fix="install bubblewrap 0.6 or later")
    return Problem("box_failed", f"the box did not start: {output}", fix="run `tinny doctor` to find the cause")
