stampede_unit_test(sequencer)
target_compile_definitions(test-sequencer PRIVATE
  HALFSIPHASH_VECTORS="${PROJECT_SOURCE_DIR}/tests/sequencer/halfsiphash_vectors.txt")
