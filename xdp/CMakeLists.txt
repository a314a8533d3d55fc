find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.1)
find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)

# -mcpu=v3 brings the atomic fetch-and-add.
set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/sequencer.bpf.o)
add_custom_command(
  OUTPUT ${bpf_object}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -ffreestanding -fno-strict-aliasing -O2 -g
          -Wall -Wextra -Werror -Wno-unused-parameter
          -I${PROJECT_SOURCE_DIR} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -MD -MF ${bpf_object}.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/sequencer.bpf.c -o ${bpf_object}
  DEPENDS bpf/sequencer.bpf.c
  DEPFILE ${bpf_object}.d)
set_source_files_properties(xdp_path.cc PROPERTIES
  OBJECT_DEPENDS ${bpf_object}
  COMPILE_DEFINITIONS STAMPEDE_BPF_OBJECT="${bpf_object}")

add_library(stampede_sequencer STATIC commands.cc sequencer.cc software_path.cc)
target_link_libraries(stampede_sequencer PUBLIC stampede_transport)

add_executable(stampede-sequencer bench.cc main.cc xdp_path.cc)
target_link_libraries(stampede-sequencer PRIVATE stampede_sequencer PkgConfig::LIBBPF)
