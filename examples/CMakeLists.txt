# A project of its own, on the installed library. docs/library.md walks through it.
cmake_minimum_required(VERSION 3.25)
project(stampede_examples CXX)

find_package(stampede 0.1 REQUIRED)

stampede_add_application(ledger ledger/ledger.cc)
add_executable(teller ledger/teller.cc)
target_link_libraries(teller PRIVATE stampede::client)

stampede_add_application(primary-backup primary_backup/primary_backup.cc)
