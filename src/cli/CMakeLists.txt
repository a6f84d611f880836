include(db.cmake)
