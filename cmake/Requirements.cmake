# Names every system package that the build lacks, in one message.

set(missing)
foreach(need
    bpf/libbpf.h=libbpf-dev CLI/CLI.hpp=libcli11-dev libelf.h=libelf-dev
    infiniband/verbs.h=libibverbs-dev nghttp2/nghttp2.h=libnghttp2-dev
    protozero/pbf_reader.hpp=libprotozero-dev openssl/evp.h=libssl-dev
    nlohmann/json.hpp=nlohmann-json3-dev)
  string(REPLACE "=" ";" need ${need})
  list(POP_FRONT need header package)
  find_file(HEADER_OF_${package} ${header})
  if(NOT HEADER_OF_${package})
    list(APPEND missing ${package})
  endif()
endforeach()
find_program(BPF_CLANG NAMES clang-19 clang)
if(NOT BPF_CLANG)
  list(APPEND missing clang-19)
endif()
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "System packages are missing. On Debian 12: apt-get install ${missing}")
endif()
