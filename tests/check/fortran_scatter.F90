! Two iterations add to one node, with no `atomic`.
integer :: node(60), load(-3:3), i
node = [(mod(i, 7) - 3, i = 1, 60)]
load = 0
!$omp target teams distribute parallel do
do i = 1, 60
#ifdef FIXED
  !$omp atomic
#endif
  load(node(i)) = load(node(i)) + i ! error: data-race load
end do
end
