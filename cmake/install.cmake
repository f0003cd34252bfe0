# What `cmake --install` copies. Every path in it is relative, so the installed tree can be moved.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME lcd)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lcd)

# lcd_install(TARGET EXPORT_SET COMPONENT) installs a library, which finds liblcd.so beside itself.
function(lcd_install target export_set component)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT ${export_set} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${export_set} NAMESPACE lcd:: DESTINATION ${package_dir} COMPONENT ${component})
endfunction()

lcd_install(lcd lcdTargets lcd)
if(TARGET lcd-suitesparse)
  set_target_properties(lcd-suitesparse PROPERTIES EXPORT_NAME suitesparse)
  lcd_install(lcd-suitesparse lcdTargets_suitesparse lcd)
endif()
if(TARGET lcd_petsc)
  set_target_properties(lcd_petsc PROPERTIES EXPORT_NAME petsc INSTALL_RPATH_USE_LINK_PATH ON)
  lcd_install(lcd_petsc lcdTargets_petsc petsc)
endif()
if(TARGET lcd_cli)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET lcd_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS lcd_cli)
endif()

set(LCD_FORTRAN_SOURCE ${CMAKE_INSTALL_DATADIR}/lcd/lcd.F90)
install(DIRECTORY include/lcd TYPE INCLUDE)
install(DIRECTORY interop/examples interop/fortran/ DESTINATION ${CMAKE_INSTALL_DATADIR}/lcd)
install(FILES README.md CHANGELOG.md LICENSE THIRD_PARTY_NOTICES.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lcd)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lcd)

configure_package_config_file(cmake/lcdConfig.cmake.in package/lcdConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS LCD_FORTRAN_SOURCE)
write_basic_package_version_file(package/lcdConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/lcdConfig.cmake ${PROJECT_BINARY_DIR}/package/lcdConfigVersion.cmake
  cmake/fortran.cmake cmake/suitesparse.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_to_data ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_DATADIR})
configure_file(cmake/lcd.pc.in package/lcd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/lcd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
