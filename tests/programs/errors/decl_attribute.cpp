[[omp::decl(threadprivate)]] int calls; // error: `omp::decl` is not supported
