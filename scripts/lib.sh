# shellcheck shell=bash
# Finds the programs that the demo and the tests need, and installs those that are missing.
# Keep to Bash 3.2, which macOS ships.

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

has() { command -v "$1" >/dev/null; }

is_root() { [ "$(id -u)" = 0 ]; }

# Root's servers run as nobody, who cannot enter root's home.
tools_folder() {
  if is_root; then echo /var/cache/regrant; else echo "${XDG_CACHE_HOME:-$HOME/.cache}/regrant"; fi
}

# Each installer fails if its package manager is missing or refuses, so that the caller can try the next.
apt_install() {
  has apt-get || return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  is_root || { has sudo && apt=(sudo "${apt[@]}"); } || return
  say "Installing $* with apt"
  # One unreachable source fails the update, and need not stop the install.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "$@" >&2
}

brew_install() {
  has brew || return
  say "Installing $* with Homebrew"
  brew install "$@" >&2
}

# conda_install_as NAME PACKAGE[=VERSION]... prints the one folder that holds the programs of all the packages.
conda_install_as() {
  local prefix
  prefix=$(tools_folder)/$1
  shift
  if [ ! -e "$prefix/.complete" ]; then
    has micromamba || return
    say "Installing $* from conda-forge in $prefix"
    (umask 022 && micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2) || return
    touch "$prefix/.complete"
  fi
  echo "$prefix/bin"
}

# conda_install PACKAGE[=VERSION] prints the folder that holds the package's programs.
conda_install() { conda_install_as "${1/=/-}" "$1"; }

# Selects the newest server that is installed, from version 13 on.
use_installed_postgres() {
  local initdb folder major newest=12
  for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb \
    {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/postgresql@*/bin/initdb \
    "$(tools_folder)"/postgresql-*/bin/initdb; do
    folder=${initdb%/*}
    [[ -x $initdb && -x $folder/psql ]] || continue
    major=$("$initdb" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/') || continue
    if [ "$major" -gt "$newest" ]; then
      newest=$major
      export REGRANT_TEST_PG_BIN=$folder
    fi
  done
  [ -n "${REGRANT_TEST_PG_BIN:-}" ]
}

use_official_image() {
  local image=postgres:18
  has docker && docker info >/dev/null 2>&1 || return
  docker image inspect "$image" >/dev/null 2>&1 || docker pull "$image" >&2 || return
  export REGRANT_TEST_IMAGE=$image
  # The tests' Docker client does not read contexts, which is how Colima and rootless engines are selected.
  DOCKER_HOST=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
  export DOCKER_HOST
}

# Leaves REGRANT_TEST_PG_BIN or REGRANT_TEST_IMAGE set.
need_postgres() {
  [ -z "${REGRANT_TEST_PG_BIN:-}${REGRANT_TEST_IMAGE:-}" ] || return 0
  use_installed_postgres || use_official_image ||
    { apt_install postgresql && use_installed_postgres; } ||
    { brew_install postgresql@18 && use_installed_postgres; } ||
    { conda_install postgresql=18 >/dev/null && use_installed_postgres; } ||
    fail "cannot install PostgreSQL: install version 13 or later and set REGRANT_TEST_PG_BIN to its bin folder," \
      "or start Docker"
}

# need_program NAME leaves NAME on PATH. Its package must have the same name.
need_program() {
  local folder
  # Debian puts daemons in a folder that is only on root's PATH.
  has "$1" || export PATH=$PATH:/usr/sbin
  has "$1" || apt_install "$1" || brew_install "$1" || { folder=$(conda_install "$1") && PATH=$PATH:$folder; } || true
  has "$1" || fail "cannot install $1: install it, and put it on PATH"
}

# Debian's package starts a daemon on port 389, unless it is told to leave slapd without a configuration.
apt_install_slapd() {
  has apt-get || return
  local debconf=(debconf-set-selections)
  is_root || { has sudo && debconf=(sudo "${debconf[@]}"); } || return
  echo 'slapd slapd/no_configuration boolean true' | "${debconf[@]}" || return
  apt_install slapd ldap-utils
}

# Leaves slapd and ldapmodify on PATH. conda-forge's OpenLDAP has no server.
need_openldap() {
  local prefix
  # The slapd of macOS lacks the modules that the tests use.
  if [ "$(uname)" = Darwin ] && has brew; then
    prefix=$(brew --prefix openldap)
    [ -x "$prefix/libexec/slapd" ] || brew_install openldap || true
    export PATH=$prefix/libexec:$prefix/bin:$PATH
  fi
  has slapd || export PATH=$PATH:/usr/sbin
  has slapd || apt_install_slapd || true
  has ldapmodify || apt_install ldap-utils || true
  if ! has slapd || ! has ldapmodify; then
    fail "cannot install OpenLDAP: install its server and its clients, and put slapd and ldapmodify on PATH"
  fi
}

# unpack_promtool FOLDER takes one program out of Debian's prometheus, which starts a daemon if it is installed.
unpack_promtool() (
  has apt-get || exit
  say "Unpacking promtool from Debian's prometheus in $1"
  download=$(mktemp -d) || exit
  trap 'rm -rf "$download"' EXIT
  cd "$download" && apt-get -qq download prometheus >&2 && dpkg-deb --extract ./*.deb . || exit
  umask 022
  mkdir -p "$1" && mv usr/bin/promtool "$1"
)

# Leaves promtool on PATH. Only newer releases of Debian give it a package of its own, and conda-forge lacks it.
need_promtool() {
  local folder
  folder=$(tools_folder)/promtool
  has promtool || export PATH=$PATH:$folder
  has promtool || apt_install promtool || unpack_promtool "$folder" || brew_install prometheus || true
  has promtool || fail "cannot install promtool: it comes with Prometheus; put it on PATH"
}

# Prints the first Python on PATH that is new enough and can make a virtual environment.
usable_python() {
  local python
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if has "$python" && "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      command -v "$python"
      return
    fi
  done
  return 1
}

# Leaves REGRANT_TEST_PYTHON set to a Python that has the packages of scripts/requirements.txt.
need_python_tools() {
  [ -z "${REGRANT_TEST_PYTHON:-}" ] || return 0
  local requirements=scripts/requirements.txt venv python folder
  # The name changes with the pins, so that two checkouts do not undo each other's install.
  venv=$(tools_folder)/venv-$(cksum <"$requirements" | cut -d ' ' -f 1)
  if [ ! -e "$venv/.complete" ] || [ ! -x "$venv/bin/python" ]; then
    python=$(usable_python) ||
      { apt_install python3 python3-venv && python=$(usable_python); } ||
      { brew_install python@3.13 && python=$(usable_python); } ||
      { folder=$(conda_install python=3.13) && python=$folder/python3; } ||
      fail "cannot install Python: install version 3.11 or later, with its venv module"
    say "Installing $requirements from PyPI in $venv"
    # Tools that run as another user, such as PostgreSQL, share the folder above this one.
    (umask 022 && "$python" -m venv --clear "$venv") || fail "cannot make a virtual environment in $venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements" >&2 ||
      fail "cannot install $requirements: install it yourself, and set REGRANT_TEST_PYTHON to that Python"
    touch "$venv/.complete"
  fi
  export REGRANT_TEST_PYTHON=$venv/bin/python
}

# Leaves REGRANT_TEST_KUBERNETES_BIN set to a folder with etcd, kube-apiserver, kubectl and helm. Only conda-forge has
# them all, and not for every platform. So this returns a failure instead of exiting, and why_no_kubernetes explains it.
need_kubernetes() {
  [ -z "${REGRANT_TEST_KUBERNETES_BIN:-}" ] || return 0
  local packages=(kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4 kubernetes-helm=4.2) name folder
  name=kubernetes-$(echo "${packages[*]}" | cksum | cut -d ' ' -f 1)
  folder=$(conda_install_as "$name" "${packages[@]}") || return
  export REGRANT_TEST_KUBERNETES_BIN=$folder
}

why_no_kubernetes() {
  if has micromamba; then
    echo "micromamba could not install etcd, kube-apiserver, kubectl and helm from conda-forge."
  else
    echo "etcd, kube-apiserver, kubectl and helm are installed with micromamba, which is not on PATH."
  fi
  echo "If you have those four programs, set REGRANT_TEST_KUBERNETES_BIN to their folder."
}

need_rust() {
  has cargo || fail "cargo is not on PATH: install Rust from https://rustup.rs"
  has cc || apt_install gcc libc6-dev || fail "Rust needs a C compiler to link with: install gcc or clang"
}
