void assign_elsewhere(int *place, int value) { *place = value; }
