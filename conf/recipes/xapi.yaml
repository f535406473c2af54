# xAPI statements, in files named statements*. Which recent learners will be silent for the next two weeks?
name: xapi

people: {key: learner}        # no file: everyone who appears in the log

label: {inactive_for: 14d}
cutoff: latest
look_back: 28d

logs:
  statements:
    file: statements*
    # An offline device sends its statements later, so each counts from when the store received it.
    also_called: {time: [stored, timestamp]}
    extract:
      action: {from: verb.id, pattern: '([^/#]+)/?$'}
    join:
      file: statements*
      rename: {object.id: id}
      derive: {voided: "'yes'"}
      where: verb.id = 'http://adlnet.gov/expapi/verbs/voided'
      by: id
      columns: voided
    derive:
      learner: coalesce(actor.account.homePage || '/' || actor.account.name, lower(actor.mbox), actor.mbox_sha1sum, actor.openid)
      score: result.score.scaled
    # A platform makes some statements about a learner who is not there.
    where: >-
      voided is null and coalesce(actor.objectType, 'Agent') = 'Agent'
      and action not in ('voided', 'registered', 'unregistered', 'earned', 'abandoned', 'waived', 'satisfied')
      and not (action in ('passed', 'failed') and ends_with(coalesce(object.definition.type, ''), '/course'))
    time: time
    event: action
    object: object.id
    values: score
    known_after: 0d

columns: {actor.account.name: id, result.score.scaled: number}
