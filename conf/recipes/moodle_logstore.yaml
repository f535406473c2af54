# Tables from Moodle's database. Who will be silent for two weeks, as seen after six?
#
#   logstore_standard_log   the table as it is, with or without a prefix such as mdl_
#   course                  the table as it is
#   roster                  courseid, userid, role, and whatever else is known at the start
name: moodle_logstore
time_zone: UTC                # Moodle stores seconds since 1970; name your own zone, such as Europe/Madrid

people:
  file: roster
  join: [{file: "*course", rename: {id: courseid}, by: courseid, columns: startdate}]
  only: {role: Student}
  key: [courseid, userid]
  person: userid
  cohort: courseid
  starts_at: startdate

label: {inactive_for: 14d}
cutoff: 41

logs:
  activity:
    file: "*logstore_standard_log"
    time: timecreated
    event: [component, action]
    object: contextid
