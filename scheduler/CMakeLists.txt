lcd_component(scheduler
  constraints.cpp
  cost_model.cpp
  names.cpp
  occupancy.cpp
  packed_search.cpp
  scheduler.cpp
  staged_search.cpp)
