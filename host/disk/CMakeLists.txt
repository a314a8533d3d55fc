add_library(stampede_disk STATIC directory.cc directory_disk.cc file.cc)
target_link_libraries(stampede_disk PUBLIC Threads::Threads)
