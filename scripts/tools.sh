# shellcheck shell=sh
# Installs what the other scripts need, and says so first. Source it from the repository's root.

wanted_packages=
# The Python tools are installed uncompiled, so with this set each start would compile them anew.
unset PYTHONDONTWRITEBYTECODE

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# want CHECK APT_PACKAGES BREW_PACKAGES: notes the packages unless the shell command CHECK succeeds.
want() {
    sh -c "$1" >/dev/null 2>&1 && return
    if command -v apt-get >/dev/null; then
        wanted_packages="$wanted_packages $2"
    else
        wanted_packages="$wanted_packages $3"
    fi
}

install_wanted() {
    [ -n "$wanted_packages" ] || return 0
    # shellcheck disable=SC2086 # a list of words
    if command -v apt-get >/dev/null; then
        echo "Installing with apt:$wanted_packages" >&2
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-upgrade $wanted_packages
    elif command -v brew >/dev/null; then
        echo "Installing with Homebrew:$wanted_packages" >&2
        brew install $wanted_packages
    else
        echo "Found neither apt nor Homebrew. Install these, and try again:$wanted_packages" >&2
        exit 1
    fi
    wanted_packages=
}

# PostgreSQL's server, and what the bundled OpenSSL needs to compile.
want_product_tools() {
    # shellcheck disable=SC2016 # expanded by the shell that runs the check
    want '[ -n "$PG_BIN" ] || command -v initdb ||
        ls /usr/lib/postgresql/*/bin/initdb || ls "$(brew --prefix)"/opt/postgresql*/bin/initdb' \
        postgresql postgresql@17
    want 'command -v cc && command -v make' build-essential make
    want 'perl -MFindBin -e 1' perl perl
}

want_python_and_node() {
    want 'python3 -c "import ensurepip"' python3-venv python
    want 'command -v npm' npm node
}

# python_tools NAME REQUIREMENTS: a virtual environment in .tools/NAME.
python_tools() {
    cmp -s "$2" ".tools/$1/requirements.txt" && return
    echo "Installing $2 into .tools/$1" >&2
    [ -d ".tools/$1" ] || python3 -m venv ".tools/$1"
    ".tools/$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$2"
    cp "$2" ".tools/$1/requirements.txt"
}

# node_tools FOLDER: the packages of FOLDER/package-lock.json.
node_tools() {
    cmp -s "$1/package-lock.json" "$1/node_modules/installed-lock.json" && return
    echo "Installing the npm packages of $1/package-lock.json" >&2
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
    cp "$1/package-lock.json" "$1/node_modules/installed-lock.json"
}

# debian_files PACKAGE: the package's files in .tools/PACKAGE, and its libraries. Installing it would
# set up and start a server for the whole machine.
debian_files() {
    [ ! -d ".tools/$1" ] || return 0
    echo "Unpacking $1 into .tools/$1" >&2
    as_root apt-get update -qq
    wanted_packages=$(apt-cache depends "$1" | awk '$1 == "Depends:" && $2 ~ /^lib/ { printf " %s", $2 }')
    install_wanted
    download=$(mktemp -d)
    chmod 755 "$download"
    (cd "$download" && apt-get download -qq "$1" && dpkg-deb --extract ./*.deb files)
    mkdir -p .tools
    mv "$download/files" ".tools/$1"
    rm -r "$download"
}

# conda_tool NAME VERSION: a program that Debian does not have, on PATH or else in .tools/NAME/bin.
conda_tool() {
    if command -v "$1" >/dev/null || [ -x ".tools/$1/bin/$1" ]; then return; fi
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Install $1, or micromamba to fetch it with, and try again." >&2
        exit 1
    fi
    echo "Installing $1 from conda-forge into .tools/$1" >&2
    "$installer" create --yes --quiet --prefix "$PWD/.tools/$1" --override-channels -c conda-forge "$1=$2"
}

# The example takes its types and its code from the built client.
typescript_tools() {
    node_tools clients/typescript
    npm run --silent --prefix clients/typescript build
    node_tools examples/better-auth
}
