/* The whole communication API. Each learner has a header of its own. */
#ifndef COVEY_COVEY_H
#define COVEY_COVEY_H

#include <covey/collectives.h>
#include <covey/embed.h>
#include <covey/exchange.h>
#include <covey/group.h>
#include <covey/mailbox.h>
#include <covey/merge.h>
#include <covey/message.h>
#include <covey/nonblocking.h>
#include <covey/request.h>
#include <covey/status.h>
#include <covey/system.h>
#include <covey/timing.h>
#include <covey/types.h>

#endif
