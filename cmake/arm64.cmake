# Cross-compiles for arm64 with Debian's tools, and runs tests under qemu-user: see `make test-arm64`.
# Libraries come from the build folder's arm64/, which scripts/unpack-arm64-packages fills.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

get_property(in_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT in_trial) # a trial has a build folder of its own, but shares the environment
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_BINARY_DIR}/arm64)
  set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_BINARY_DIR}/arm64/usr/lib/aarch64-linux-gnu/pkgconfig)
  set(ENV{PKG_CONFIG_PATH} "")
endif()
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
