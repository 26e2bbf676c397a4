#!/usr/bin/env bash
# Unpacks what a cross-build needs from Debian's archive into a folder, and changes nothing else.
# Usage: tools/cross_dependencies.sh (aarch64|windows) FOLDER
set -euo pipefail

platform=${1:?name the platform: aarch64 or windows}
root=$(realpath --canonicalize-missing "${2:?name the folder}")
if cmp -s "$0" "$root/made_by.sh"; then exit 0; fi

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$work/lists/partial" "$root"
apt=(apt-get -qq "-oDir::State::Lists=$work/lists" -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache=
     "-oAPT::Sandbox::User=$(id -un)")

# These hold only headers.
packages=(libcli11-dev libstb-dev)
if [[ $platform == aarch64 ]]; then
  apt+=(-oAPT::Architecture=arm64 -oAPT::Architectures=arm64)
  development=(zlib1g-dev libhwy-dev libsimdjson-dev libfmt-dev)
  # The shared libraries' packages have their versions in their names.
  mapfile -t shared < <(dpkg-query --show --showformat='${Depends}\n' "${development[@]}" |
                          grep -oE '\b(lib(hwy|simdjson|fmt)|zlib)[0-9][a-z0-9]*')
  packages+=("${development[@]}" "${shared[@]}" libgtest-dev libgmock-dev librapidcheck-dev)
fi
# An unrelated source that cannot be reached fails the update, but need not fail the download.
"${apt[@]}" update || true
(cd "$work" && "${apt[@]}" download "${packages[@]}")
for package in "$work"/*.deb; do dpkg --extract "$package" "$root"; done
# On an installed system these two folders are one.
if [[ -d $root/lib ]]; then cp --archive "$root/lib" "$root/usr"; fi
find "$root" -type l -lname '/*' -printf '%p %l\n' |
  while read -r link target; do ln --symbolic --force "$root$target" "$link"; done

if [[ $platform == windows ]]; then
  # Debian has no Windows builds of these, so ours compiles their sources.
  # shellcheck disable=SC2016  # These are apt's variables.
  "${apt[@]}" indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' \
    "Origin: Debian" | sort --unique >"$work/sources.list"
  apt+=("-oDir::Etc::SourceList=$work/sources.list" -oDir::Etc::SourceParts=-)
  "${apt[@]}" update
  declare -A sources=([HWY]=highway [FMT]=fmtlib [SIMDJSON]=simdjson)
  for name in "${!sources[@]}"; do
    (cd "$work" && "${apt[@]}" source --download-only "${sources[$name]}")
    mkdir -p "$root/sources/$name"
    tar --extract --file "$work/${sources[$name]}"_*.orig.tar.* --strip-components 1 \
        --directory "$root/sources/$name"
  done
fi
cp "$0" "$root/made_by.sh"
