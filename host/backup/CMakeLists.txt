add_executable(stampede-backup backup.cc chunk_reader.cc main.cc restore.cc)
target_link_libraries(stampede-backup PRIVATE stampede_disk stampede_sealed_log)
