# shellcheck shell=bash
# Stands for a vendor's script, which takes options and exports the SDK's settings.
OPS_HOME=$(dirname "${BASH_SOURCE[0]}")
export OPS_HOME
export OPS_CXX_ABI=${1#--cxx_abi=}
