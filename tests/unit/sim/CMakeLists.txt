stampede_unit_test(sim stampede_sim)
set_target_properties(test-sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
