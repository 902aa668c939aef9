#!/usr/bin/env bash
# wine.sh FOLDER: builds there a Wine prefix with Windows' CPython. What is there already is kept.
# FOLDER/wine runs a Windows program, and FOLDER/python that Python. WINDOWS_PYTHON is its version.
# Needs Debian on x86-64, micromamba, and root if Wine is missing.
set -euo pipefail
mkdir -p "${1:?usage: wine.sh FOLDER}"
rig=$(realpath "$1")

if ! dpkg -L wine64 >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends wine wine64 >/dev/null
fi
wine=$(dpkg -L wine64 | grep '/wine64$' | grep -v /share/)

if [ ! -e "$rig/py/.complete" ]; then
    rm -rf "$rig/py"
    micromamba create -q -y -r "$rig/mamba" -p "$rig/py" --platform win-64 --always-copy \
        --override-channels -c conda-forge "python=${WINDOWS_PYTHON:-3.12}"
    rm -rf "$rig/py/lib" "$rig/py/bin" "$rig/mamba"
    # Wine 8 aborts in these two, and Python does without them.
    rm -f "$rig/py/DLLs/_wmi.pyd"
    sed -i 's/hasattr(_winapi, "CopyFile2")/False/' "$rig/py/Lib/shutil.py"
    touch "$rig/py/.complete"
fi

cat >"$rig/wine" <<END
#!/usr/bin/env bash
rig=\$(dirname "\$(realpath "\$0")")
export WINEPREFIX=\$rig/prefix WINEDEBUG=\${WINEDEBUG:--all} WINEPATH="Z:\$rig/py" LC_ALL=C.UTF-8
# Microsoft's C and C++ runtimes, which lie beside python.exe: Wine's own lack what NumPy calls.
native=ucrtbase,msvcp140,vcruntime140,vcruntime140_1
# Each os.stat would ask the mount manager, a process of its own, and that triples the cost of imports.
disabled=mountmgr.sys,mscoree,mshtml,winemenubuilder.exe,winedbg.exe
export WINEDLLOVERRIDES="\$native=n,b;\$disabled=d"
unset PYTHONDONTWRITEBYTECODE
# Wine's services would inherit the first caller's stderr and hold it open. So they start apart,
# and end after 30 idle seconds.
{
    flock 9
    if "$(dirname "$wine")/wineserver" -p30 9>&-; then "$wine" cmd /c exit 9>&-; fi
} 9>"\$rig/lock" </dev/null >/dev/null 2>&1
# Under Wine 8, Python cannot start with a regular file as a standard stream. Those get pipes.
[ -f /dev/stdin ] && exec < <(cat)
[ -f /dev/stdout ] || [ -f /dev/stderr ] || exec "$wine" "\$@"
set -o pipefail
{ "$wine" "\$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
END
cat >"$rig/python" <<'END'
#!/usr/bin/env bash
rig=$(dirname "$(realpath "$0")")
exec "$rig/wine" "$rig/py/python.exe" "$@"
END
chmod +x "$rig/wine" "$rig/python"

if [ ! -e "$rig/prefix/.complete" ]; then
    mkdir -p "$rig/prefix"
    "$rig/wine" reg add 'HKCU\Software\Wine' /v Version /d win10 /f </dev/null >/dev/null 2>&1
    touch "$rig/prefix/.complete"
fi
