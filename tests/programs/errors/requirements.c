// A requirement that cannot be met is refused with the reason.
#pragma omp requires reverse_offload // error: reverse_offload

int main(void) {}
