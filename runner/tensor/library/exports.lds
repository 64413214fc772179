{
  global: proctor_*;
  local: *;
};
