# shellcheck shell=bash
# Installs and enters the environments of pixi.toml. The script that sources this sets `root`.

: "${root:?}"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/paddock

cpu_count() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

find_pixi() {
  local own=$cache/pixi installer
  command -v pixi && return
  if [[ ! -x $own/bin/pixi ]]; then
    echo "Installing pixi into $own" >&2
    for installer in micromamba mamba conda ""; do
      command -v "$installer" >/dev/null && break
    done
    if [[ -n $installer ]]; then
      "$installer" create --yes --quiet --prefix "$own" --channel conda-forge pixi >&2
    else
      curl -fsSL https://pixi.sh/install.sh | PIXI_HOME=$own PIXI_NO_PATH_UPDATE=1 bash >&2
    fi
  fi
  echo "$own/bin/pixi"
}

# Does nothing while the environment matches pixi.toml, so that a warm `./run` starts at once.
install_environment() {
  local stamp pixi
  stamp=$root/.pixi/envs/$1/.manifest-$(cksum <"$root/pixi.toml" | cut -d' ' -f1)
  [[ ! -f $stamp ]] || return 0
  pixi=$(find_pixi)
  echo "Installing the '$1' environment" >&2
  # A CUDA build may be made on a machine that has no driver.
  CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9} "$pixi" install --manifest-path "$root/pixi.toml" --environment "$1" >&2
  touch "$stamp"
}

environment_prefix() { (cd "$root/.pixi/envs/$1" && pwd -P); }

# Conda's activation scripts are left out: their compiler flags tune for one old processor.
use_environment() {
  local prefix
  install_environment "$1"
  prefix=$(environment_prefix "$1")
  export PATH=$prefix/bin:$PATH
  if [[ $1 == default ]]; then
    export CMAKE_PREFIX_PATH=$prefix
    # Under this name ccache knows GCC, and shares precompiled headers between checkouts.
    [[ ! -x $prefix/bin/g++ ]] || export CXX=$prefix/bin/g++
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/cargo}
  fi
}
