# What the head does before the first job.

from gengap.pipeline.status import follow


onstart:
    HEAD.lift_rate_limit()
    if not HEAD.submits:
        follow(DESIGN.layout, AGENDA.packer.assigned("train"), logger.info, seconds=15)
