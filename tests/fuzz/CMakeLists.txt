# Replays the seeds through the fuzz targets. libfuzzer/ builds the same targets for `./run fuzz`.
paddock_unit_tests(fuzz paddock_files paddock_text paddock_weights)
