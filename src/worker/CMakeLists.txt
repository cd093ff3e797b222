paddock_module(USES backend base chat engine kernels net protocol remote scoring text vllm)
