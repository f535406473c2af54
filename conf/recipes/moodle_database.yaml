# Moodle's own database, given as a URL. Who will be silent for two weeks, as seen after four?
# If your tables have another prefix than mdl_, replace it in a copy of this file.
name: moodle_database
time_zone: UTC                # Moodle stores seconds since 1970; name your own zone, such as Europe/Madrid

people:
  # Unenrolling deletes a student's enrolment and role, so those who left come from the log.
  # A course that began before the log does is left out.
  query: |
    select c.id as courseid, c.shortname as course, c.startdate, s.userid, u.firstname, u.lastname, u.email,
      min(s.joined) as joined, case when count(s.ended) = count(*) then max(s.ended) end as ended
    from (
      select e.courseid, ue.userid, a.roleid, ue.timecreated as joined,
        case when ue.status = 1 then ue.timemodified else nullif(ue.timeend, 0) end as ended
      from mdl_user_enrolments ue
      join mdl_enrol e on e.id = ue.enrolid
      join mdl_context x on x.contextlevel = 50 and x.instanceid = e.courseid
      join mdl_role_assignments a on a.contextid = x.id and a.userid = ue.userid
      union all
      select l.courseid, l.relateduserid, l.objectid,
        min(case when l.action = 'assigned' then l.timecreated end),
        max(case when l.action = 'unassigned' then l.timecreated end)
      from mdl_logstore_standard_log l
      where l.component = 'core' and l.target = 'role' and l.contextlevel = 50
      group by l.courseid, l.relateduserid, l.objectid
      having count(case when l.action = 'unassigned' then 1 end) > 0
    ) s
    join mdl_role r on r.id = s.roleid and r.archetype = 'student'
    join mdl_course c on c.id = s.courseid and c.startdate >= (select min(timecreated) from mdl_logstore_standard_log)
    join mdl_user u on u.id = s.userid
    group by c.id, c.shortname, c.startdate, s.userid, u.firstname, u.lastname, u.email
    order by c.id, s.userid
  key: [courseid, userid]
  person: userid
  cohort: courseid
  starts_at: startdate
  joined_at: joined
  left_at: ended

label: {log: activity, within: 14d, happens: false}     # being graded is no activity
cutoff: 27

logs:
  activity:
    # Not scheduled tasks or restored courses, nor staff who are logged in as a student.
    query: |
      select courseid, userid, timecreated, component, action, contextid
      from mdl_logstore_standard_log
      where origin in ('web', 'ws') and realuserid is null and courseid > 1 and userid > 0
    time: timecreated
    event: [component, action]
    object: contextid
  grades:
    # The history dates each mark, and keeps those of students who were unenrolled. Action 3 is a deletion.
    query: |
      select i.courseid, h.userid, h.timemodified, h.itemid, coalesce(i.itemmodule, i.itemtype) as kind,
        100.0 * h.finalgrade / nullif(case when i.itemtype = 'mod' then h.rawgrademax else i.grademax end, 0) as mark
      from mdl_grade_grades_history h
      join mdl_grade_items i on i.id = h.itemid
      where i.itemtype in ('mod', 'manual') and h.action <> 3 and h.finalgrade is not null
    time: timemodified
    event: kind
    object: itemid
    values: mark
    known_after: 0d

show: [course, firstname, lastname, email]
