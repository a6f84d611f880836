#!/usr/bin/env bash
# Installs what is missing, on Debian and Ubuntu; elsewhere it lists the packages.
#
#   setup.sh            what the programs need, with NVRTC if there is an NVIDIA driver
#   setup.sh test       also what the tests need, with NVRTC in any case, and hipRTC if
#                       micromamba is there to install it
#   setup.sh ci         also the linters, PyTorch for the Python package's tests, the vendors'
#                       headers, and what the tests labelled `system` need
set -euo pipefail
cd "$(dirname "$0")/.."

build_packages=(g++ cmake ninja-build libcli11-dev libcsv-dev libeigen3-dev libfmt-dev libhwy-dev
  libjs-chart.js libmuparser-dev libsqlite3-dev libyaml-cpp-dev nlohmann-json3-dev rapidjson-dev)
test_packages=(ccache libboost-context-dev libgmock-dev libgtest-dev librapidcheck-dev pkg-config
  sqlite3)
lint_packages=(clang clang-format clang-tidy libomp-dev python3-venv shellcheck)
system_packages=(chromium dpkg-dev file git munge slurm-client slurmctld slurmd)
# PyTorch's own dependencies hold the headers of the CUDA driver, NVRTC, cuDNN and HIP.
# Triton 3.6's interpreter fails with a later NumPy.
python_tools=("mypy~=2.5.0" "ruff~=0.17.8" "numpy<2.4" "torch~=2.11.0" "nvidia-cuda-crt==13.0.*"
  "nvidia-nvml-dev==13.0.*" "transformers~=5.17.0")
hiprtc_package='hip-runtime-amd=6.3.*'
cache=${XDG_CACHE_HOME:-$HOME/.cache}/fmha-tests
as_root=()
((EUID == 0)) || as_root=(sudo)

# share FOLDER CONTENTS: unless build/FOLDER exists, links it to the place where every checkout that
# wants the same contents keeps them.
share() {
  [[ ! -e build/$1 ]] || return 0
  mkdir -p build "$cache"
  ln -sfn "$cache/$1-$(cksum <<<"$2" | cut -d ' ' -f 1)" "build/$1"
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that you have what they call: $*" >&2
    return
  fi
  local missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python() {
  install_packages python3-venv
  [[ -x build/venv/bin/pip ]] || python3 -m venv "$(realpath -m build/venv)"
  build/venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

has_library() { PATH=$PATH:/sbin ldconfig -p | grep "$1" >/dev/null; }

has_nvrtc() {
  [[ -n ${FMHA_NVRTC:-} ]] || has_library 'libnvrtc\.so\.1[23]' && return
  for folder in "${CUDA_HOME:-/usr/local/cuda}/lib64" /usr/local/cuda/lib64 build/lib; do
    compgen -G "$folder/libnvrtc.so.1[23]" >/dev/null && return
  done
  return 1
}

# NVIDIA's wheel needs no toolkit. The programs look for it in build/lib.
install_nvrtc() {
  local wheel="nvidia-cuda-nvrtc==13.0.*" driver
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=580
  ((${driver%%.*} >= 580)) || wheel="nvidia-cuda-nvrtc-cu12"
  install_python "$wheel"
  mkdir -p build/lib
  find build/venv/ -name 'libnvrtc*.so.*' -exec ln -sfr -t build/lib {} +
}

has_hiprtc() {
  [[ -n ${FMHA_HIPRTC:-} ]] || has_library 'libhiprtc\.so\.[67]' && return
  for folder in "${ROCM_PATH:-/opt/rocm}" build/rocm; do
    compgen -G "$folder/lib/libhiprtc.so.[67]" >/dev/null && return
  done
  return 1
}

# Debian's ROCm is too old, and conda-forge's needs no GPU. The programs look for it in build/rocm.
install_hiprtc() {
  if command -v micromamba >/dev/null && [[ $(uname -m) == x86_64 ]]; then
    echo "Installing hipRTC" >&2
    micromamba create --yes --quiet --prefix "$(realpath -m build/rocm)" --override-channels \
      --channel conda-forge "$hiprtc_package"
  else
    echo "No hipRTC, and no micromamba on x86-64 to install it: its tests will be skipped." >&2
  fi
}

# Only Debian packages hipRTC's header. It is unpacked, not installed, so that the programs do not
# find the old runtime that it depends on.
unpack_hiprtc_header() {
  local folder
  folder=$(realpath -m build/rocm-headers)
  [[ ! -e $folder/usr/include/hip/hiprtc.h ]] && command -v apt-get >/dev/null || return 0
  mkdir -p "$folder"
  "${as_root[@]}" apt-get update -qq
  (cd "$folder" && apt-get download -qq libamdhip64-dev && dpkg-deb --extract ./*.deb . && rm ./*.deb)
}

level=${1:-build}
packages=("${build_packages[@]}")
case $level in
  build) ;;
  test) packages+=("${test_packages[@]}") ;;
  ci) packages+=("${test_packages[@]}" "${lint_packages[@]}" "${system_packages[@]}") ;;
  *) echo "usage: $0 [test|ci]" >&2 && exit 2 ;;
esac
install_packages "${packages[@]}"
if [[ $level == ci ]]; then
  share venv "$(command -v python3) $(python3 --version) ${python_tools[*]}"
  share rocm "$hiprtc_package"
  share rocm-headers libamdhip64-dev
  unpack_hiprtc_header
fi
if [[ $level != build ]] || has_library 'libcuda\.so\.1'; then has_nvrtc || install_nvrtc; fi
if [[ $level != build ]]; then has_hiprtc || install_hiprtc; fi
if [[ $level != build ]]; then install_python pytest; fi
if [[ $level == ci ]]; then install_python "${python_tools[@]}"; fi
