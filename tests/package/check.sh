#!/bin/sh
# check.sh SOURCE BUILD: installs covey, moves the prefix, and uses it as a user would.
set -eu
example=$1/examples/gradient_descent.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$2" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cd "$work"
prefix/bin/covey --version

cc "$example" $(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs covey) -o by-pkg-config
./by-pkg-config

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(covey 0.1 REQUIRED)
add_executable(by-cmake $example)
target_link_libraries(by-cmake covey::covey)
END
cmake -S . -B user -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build user >/dev/null
user/by-cmake

for library in prefix/lib/libcovey.so prefix/lib/libcovey-learn.so; do
    [ -e "$library" ] || continue
    for symbol in $(nm -D --defined-only "$library" | cut -d ' ' -f 3); do
        case $symbol in # the tables of options are shared with the command and Python alone
        covey_option_* | covey_options_* | covey_*_table | covey_*_words) continue ;;
        esac
        grep -qw "$symbol" prefix/include/covey/*.h ||
            { echo "$library exports $symbol, which no public header declares"; exit 1; }
    done
done

if readelf -d prefix/lib/libcovey.so | grep NEEDED | grep -v -E 'libc\.|libpthread|libdl|ld-linux'; then
    echo "libcovey needs more than libc"
    exit 1
fi
